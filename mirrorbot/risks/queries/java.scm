[(method_declaration) (constructor_declaration) (lambda_expression)] @function
[(class_declaration) (interface_declaration) (enum_declaration) (record_declaration)
 (annotation_type_declaration)] @type

(class_declaration name: (_) @name)
(interface_declaration name: (_) @name)
(enum_declaration name: (_) @name)
(record_declaration name: (_) @name)
(annotation_type_declaration name: (_) @name)
(variable_declarator name: (_) @name)
(enum_constant name: (_) @name)
(method_declaration name: (_) @member)
(method_declaration
  (modifiers (marker_annotation name: (_) @_mark)) name: (_) @override (#eq? @_mark "Override"))
(annotation_type_element_declaration name: (_) @member)
(record_declaration parameters: (formal_parameters (formal_parameter name: (_) @member)))

(formal_parameter name: (_) @parameter)
(catch_formal_parameter name: (_) @parameter)
(enhanced_for_statement name: (_) @parameter)
(resource name: (_) @parameter)
(instanceof_expression name: (_) @parameter)
(inferred_parameters (identifier) @parameter)
(lambda_expression parameters: (identifier) @parameter)
(type_parameter (type_identifier) @parameter)

(import_declaration (scoped_identifier scope: (_) @module name: (_) @imported) . ";")
(import_declaration (asterisk) @wildcard)
