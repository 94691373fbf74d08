format_version: 1
rooms:
  Küche:
  - [0.0, 0.0]
  - [4.0, 0.0]
  - [4.0, 3.5]
