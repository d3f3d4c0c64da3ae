[(function_item) (closure_expression)] @function
[(impl_item) (trait_item) (struct_item) (union_item) (enum_item)] @type
(mod_item) @namespace

(function_item name: (_) @name)
(function_signature_item name: (_) @name)
(struct_item name: (_) @name)
(union_item name: (_) @name)
(enum_item name: (_) @name)
(enum_variant name: (_) @name)
(trait_item name: (_) @name)
(type_item name: (_) @name)
(associated_type name: (_) @name)
(const_item name: (_) @name)
(static_item name: (_) @name)
(mod_item name: (_) @name)
(macro_definition name: (_) @name)
(field_declaration name: (_) @member)
(impl_item trait: (_) body: (declaration_list (_ name: (_) @override)))

(parameter pattern: (identifier) @parameter)
(closure_parameters (identifier) @parameter)
(let_declaration pattern: (identifier) @parameter)
(for_expression pattern: (identifier) @parameter)
(tuple_pattern (identifier) @parameter)
(tuple_struct_pattern type: (_) (identifier) @parameter)

(mod_item name: (_) @module !body)
(use_declaration argument: (scoped_identifier path: (_) @module name: (_) @imported))
(use_list (scoped_identifier path: (_) @module name: (_) @imported))
(use_list [(identifier) (self)] @imported)
(use_as_clause path: (scoped_identifier path: (_) @module name: (_) @imported) alias: (_) @alias)
(use_as_clause path: (identifier) @imported alias: (_) @alias)
(use_wildcard) @wildcard
(macro_invocation) @dynamic
