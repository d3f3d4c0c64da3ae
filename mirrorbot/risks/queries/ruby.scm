[(method) (singleton_method) (block) (do_block) (lambda)] @function
[(class) (module)] @type

(method name: (_) @member)
(method name: (setter (identifier) @member))
(singleton_method name: (_) @member)
(class name: [(constant) @name (scope_resolution name: (_) @name)])
(module name: [(constant) @name (scope_resolution name: (_) @name)])
(assignment left: (constant) @member)
(assignment left: (instance_variable) @member)
(operator_assignment left: (instance_variable) @member)
(alias name: (_) @member)
(call
  !receiver method: (identifier) @_macro arguments: (argument_list (simple_symbol) @member)
  (#match? @_macro "^(c|m)?attr(_|ibute)|^(delegate|def_delegators?|has_one|has_many|belongs_to)$"))
(call
  !receiver method: (identifier) @_macro arguments: (argument_list . (simple_symbol) @member)
  (#any-of? @_macro "alias_method" "define_method" "scope"))
(call
  method: (identifier) @_macro arguments: (argument_list . (simple_symbol) @parameter)
  (#any-of? @_macro "let" "let!" "subject"))

(assignment left: (identifier) @parameter)
(operator_assignment left: (identifier) @parameter)
(left_assignment_list (identifier) @parameter)
(exception_variable (identifier) @parameter)
(method_parameters [(identifier) @parameter (_ name: (identifier) @parameter)])
(block_parameters [(identifier) @parameter (_ name: (identifier) @parameter)])
(lambda_parameters [(identifier) @parameter (_ name: (identifier) @parameter)])
(destructured_parameter (identifier) @parameter)

(call
  method: (identifier) @_call arguments: (argument_list . (string) @module)
  (#any-of? @_call "require" "require_relative" "load"))
