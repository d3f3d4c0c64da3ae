[(function_definition) (lambda_expression)] @function
[(class_specifier) (struct_specifier) (union_specifier)] @type
[(namespace_definition) (enum_specifier)] @namespace

(function_declarator declarator: [(identifier) (field_identifier)] @name)
(function_declarator declarator: (qualified_identifier name: (identifier) @member))
(function_declarator declarator: (_) @override (virtual_specifier))
(declaration declarator: (identifier) @name)
(init_declarator declarator: (identifier) @name)
(field_declaration declarator: (field_identifier) @name)
(pointer_declarator declarator: [(identifier) (field_identifier) (type_identifier)] @name)
(array_declarator declarator: [(identifier) (field_identifier) (type_identifier)] @name)
(reference_declarator [(identifier) (field_identifier)] @name)
(structured_binding_declarator (identifier) @name)
(for_range_loop declarator: (identifier) @parameter)
(class_specifier name: (type_identifier) @name body: (_))
(struct_specifier name: (type_identifier) @name body: (_))
(union_specifier name: (type_identifier) @name body: (_))
(enum_specifier name: (type_identifier) @name body: (_))
(enumerator name: (_) @name)
(type_definition declarator: (type_identifier) @name)
(alias_declaration name: (_) @name)
(concept_definition name: (_) @name)
(namespace_definition name: (namespace_identifier) @name)
(namespace_alias_definition name: (_) @name)
(preproc_def name: (_) @name)
(preproc_function_def name: (_) @name)

(parameter_declaration declarator: [(identifier) @parameter (_ (identifier) @parameter)])
(optional_parameter_declaration declarator: [(identifier) @parameter (_ (identifier) @parameter)])
(type_parameter_declaration (type_identifier) @parameter)
(preproc_params (identifier) @parameter)

(preproc_include path: (_) @module)
