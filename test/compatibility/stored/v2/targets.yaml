format_version: 2
model: google/siglip2-base-patch16-224
targets:
  - fire extinguisher
  - label: part
    examples: [../v1/part.png]
    distance: 0.5
