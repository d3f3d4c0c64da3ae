[(function_declaration) (method_declaration) (func_literal)] @function
(type_spec) @namespace

(function_declaration name: (_) @name)
(type_spec name: (_) @name)
(type_alias name: (_) @name)
(const_spec (identifier) @name)
(var_spec (identifier) @name)
(short_var_declaration left: (expression_list (identifier) @name))
(range_clause left: (expression_list (identifier) @name))
(receive_statement left: (expression_list (identifier) @name))
(type_switch_statement alias: (expression_list (identifier) @name))
(method_declaration name: (_) @member)
(method_elem name: (_) @member)
(field_declaration (field_identifier) @member)

(parameter_declaration (identifier) @parameter)
(variadic_parameter_declaration (identifier) @parameter)
(type_parameter_declaration (identifier) @parameter)

(keyed_element . (literal_element (identifier) @key))

(import_spec !name path: (_) @module)
(import_spec name: (_) @alias path: (_) @module)
(import_spec name: (dot) @wildcard)
