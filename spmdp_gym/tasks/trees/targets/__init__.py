"""From the user's targets to the bare trees that episodes build, and from those back to outputs.

`examples` reads the targets. `schema` turns a record into XML, and `markup` turns XML into a bare
tree. `rewriting` handles the values that are not a whole leaf of the input, and `alignment` says
which input leaf each text came from. An output goes back through `rewriting`, `markup`, `schema`.
"""
