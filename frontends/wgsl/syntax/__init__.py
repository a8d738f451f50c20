"""From text to a syntax tree: a lexer, LALR tables that lark builds, and the loop that runs them."""
