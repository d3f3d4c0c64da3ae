[(function_definition) (lambda) (list_comprehension) (set_comprehension)
 (dictionary_comprehension) (generator_expression)] @function
(class_definition) @type

(function_definition name: (_) @name)
(class_definition name: (_) @name)
(assignment left: (identifier) @name)
(for_statement left: (identifier) @name)
(named_expression name: (_) @name)
(as_pattern_target (identifier) @name)
(pattern_list (identifier) @name)
(tuple_pattern (identifier) @name)
(type_alias_statement . (type (identifier) @name))
(assignment left: (attribute attribute: (_) @member))

(for_in_clause left: (identifier) @parameter)
(parameters (identifier) @parameter)
(lambda_parameters (identifier) @parameter)
(typed_parameter . (identifier) @parameter)
(default_parameter name: (_) @parameter)
(typed_default_parameter name: (_) @parameter)
(list_splat_pattern (identifier) @parameter)
(dictionary_splat_pattern (identifier) @parameter)

(keyword_argument name: (_) @key)

(import_statement name: (dotted_name . (identifier) @alias) @module)
(import_statement name: (aliased_import name: (_) @module alias: (_) @alias))
(import_from_statement module_name: (_) @module name: (dotted_name) @imported)
(import_from_statement
  module_name: (_) @module name: (aliased_import name: (_) @imported alias: (_) @alias))
(wildcard_import) @wildcard
(function_definition name: (_) @wildcard @dynamic (#eq? @dynamic "__getattr__"))
(assignment left: (identifier) @dynamic (#eq? @dynamic "__getattr__"))
