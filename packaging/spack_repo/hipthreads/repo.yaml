repo:
  namespace: hipthreads
  api: v2.0
