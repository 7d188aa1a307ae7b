# Follows shapes through a graph of either format.
graph_format = static_library('graph-format',
  'tpu-graph-axis.c',
  'tpu-graph-fold.c',
  'tpu-graph-indices.c',
  'tpu-graph-layout.c',
  'tpu-graph-maths.c',
  'tpu-graph-resize.c',
  'tpu-graph-slices.c',
  'tpu-graph-windows.c',
  'tpu-graph.c',
  dependencies : host_dep,
  gnu_symbol_visibility : 'hidden',
  build_by_default : false)
