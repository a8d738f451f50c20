- id: retint-check
  name: retint check
  description: Check WGSL shaders against the specification.
  entry: retint check
  language: python
  files: \.wgsl$
