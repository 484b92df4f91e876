version: v2
lint:
  use:
    - STANDARD
    - COMMENT_SERVICE
    - COMMENT_RPC
breaking:
  use:
    - FILE
  ignore:
    - lookalike_services
    - lookalike/internal  # where the first release had them
