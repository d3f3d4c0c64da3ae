[(function_declaration) (function_expression) (generator_function_declaration)
 (arrow_function) (method_definition)] @function
[(class_declaration) (abstract_class_declaration) (class) (interface_declaration)
 (enum_declaration)] @type
[(type_alias_declaration) (internal_module)] @namespace

(function_declaration name: (_) @name)
(generator_function_declaration name: (_) @name)
(function_signature name: (_) @name)
(class_declaration name: (_) @name)
(abstract_class_declaration name: (_) @name)
(interface_declaration name: (_) @name)
(type_alias_declaration name: (_) @name)
(enum_declaration name: (_) @name)
(internal_module name: (identifier) @name)
(variable_declarator name: (identifier) @name)
(for_in_statement left: (identifier) @name)
(shorthand_property_identifier_pattern) @name
(pair_pattern value: (identifier) @name)
(array_pattern (identifier) @name)
(rest_pattern (identifier) @name)
(export_specifier alias: (_) @name)
(namespace_export (identifier) @name)
(method_definition name: (_) @member)
(method_signature name: (_) @member)
(abstract_method_signature name: (_) @member)
(public_field_definition name: (_) @member)
(property_signature name: (_) @member)
(enum_body (property_identifier) @member)
(enum_assignment name: (_) @member)
(pair key: (property_identifier) @member)
(assignment_expression left: (member_expression property: (_) @member))
(assignment_expression
  left: (member_expression object: (_) @_exports property: (_) @name)
  (#any-of? @_exports "exports" "module.exports"))

(required_parameter pattern: (identifier) @parameter)
(optional_parameter pattern: (identifier) @parameter)
(arrow_function parameter: (_) @parameter)
(catch_clause parameter: (identifier) @parameter)
(type_parameter name: (_) @parameter)

(jsx_attribute . (property_identifier) @key)

(import_statement source: (_) @module)
(import_statement (import_clause (identifier) @alias) source: (_) @module)
(import_statement (import_clause (namespace_import (identifier) @alias)) source: (_) @module)
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @imported alias: (_)? @alias)))
  source: (_) @module)
(export_statement source: (_) @module)
(export_statement
  (export_clause (export_specifier name: (_) @imported alias: (_)? @alias)) source: (_) @module)
(export_statement "*" @wildcard)
(call_expression function: (import) arguments: (arguments (string) @module))
(call_expression
  function: (identifier) @_call arguments: (arguments . (string) @module) (#eq? @_call "require"))
(variable_declarator
  name: [(identifier) @alias (object_pattern (shorthand_property_identifier_pattern) @imported)]
  value: (call_expression function: (identifier) @_call arguments: (arguments . (string) @module))
  (#eq? @_call "require"))
(assignment_expression left: (_) @dynamic (#eq? @dynamic "module.exports"))
