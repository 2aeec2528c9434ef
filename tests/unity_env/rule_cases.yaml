# For rules.py and Rules.cs. Each line is a command, then its reward, whether it ends the trial, and what is
# held and dropped. `grab NAME METRES` says what the central ray hit; `where` gives x, z, heading, pan and tilt.
the paper's best trial:
  steps:
    - [move table, -1 no - -]
    - [grab duck 1.1, -1 no duck -]
    - [move box, -1 no duck -]
    - [release, 30 no - duck]
    - [move table, -1 no - -]
    - [grab apple 1.5, -1 no apple -]
    - [move box, -1 no apple -]
    - [release, 70 yes - apple]
grabs that fail:
  steps:
    - [grab duck 1.51, -1 no - -]
    - [grab books 1, -1 no - -]
    - [grab gift 1, -1 no - -]
    - [grab mug 1, -1 no mug -]
    - [grab duck 1, -1 no mug -]
    - [release, 10 no - mug]
    - [grab mug 1, -1 no - -]
releases that fail:
  steps:
    - [release, -1 no - -]
    - [move table, -1 no - -]
    - [grab mug 1, -1 no mug -]
    - [release, -1 no mug -]
    - [look 10 -5, -1 no mug -]
one drop pays twice:
  settings: {collect: 1}
  steps:
    - [grab mug 1, -1 no mug -]
    - [release, 20 yes - mug]
other values:
  settings: {objects: 4, values: [-5, 0.5, 1, 100], collect: 3}
  steps:
    - [grab apple 1, -1 no apple -]
    - [release, -5 no - apple]
    - [grab gift 1, -1 no gift -]
    - [release, 100 no - gift]
    - [grab mug 1, -1 no mug -]
    - [release, 96 yes - mug]
she walks to where she looks:
  steps:
    - [where, 0 0 0 0 -20]
    - [look 25 -10, -1 no - -]
    - [where, 0 0 0 25 -10]
    - [move table, -1 no - -]
    - [where, 0.75 0.85 0 0 -36]
    - [look -47 -30, -1 no - -]
    - [move table, -1 no - -]
    - [where, -0.25 0.85 0 0 -36]
in the room she turns, and turns back:
  settings: {layout: room}
  steps:
    - [look -80 -20, -1 no - -]
    - [move table, -1 no - -]
    - [where, -0.85 0.25 270 0 -36]
    - [move box, -1 no - -]
    - [where, 0 0 0 0 -20]
