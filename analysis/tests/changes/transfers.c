=== one memory has no stale side: stale-data fixed a
+#pragma omp requires unified_shared_memory
double first(double *a) {
#pragma omp target
  a[0] = 1;
-  return a[0];
+  return 2 * a[0];
}
