void dma_load(double *local, const double *host, int count);
void dma_store(const double *local, double *host, int count);
void dma_work(double *local, int count);

void pair(int steps, double *host) {
  double local[64];
  while (steps-- > 0) {
    host[0] += 1;
    dma_load(local, host, 64);
    dma_work(local, 64);
    dma_store(local, host, 64);
  }
  while (steps < 9) {
    dma_load(local, host, 64); // expect: warning host
    dma_work(local, 64);
    dma_store(local, host, 64); // expect: warning host
    steps += 2;
  }
}

void tiles(double *host) {
  double local[8];
  for (int t = 0; t < 8; t++) {
    dma_load(local, &host[8 * t], 8);
    dma_work(local, 8);
    dma_store(local, &host[8 * t], 8);
  }
  for (int t = 0; t < 8; t++) {
    dma_load(local, host, 8);
    dma_work(local, 8);
    dma_store(local, host, 8);
    host += 8;
  }
}

void early_exit(int steps, double *host) {
  double local[8];
  for (int t = 0; t < steps; t++) {
    dma_work(local, 8);
    if (local[0] > 1) break;
    dma_store(local, host, 8);
  }
}

void target(int n, int steps, double *restrict a, double *restrict b) {
  for (int t = 0; t < steps; t++) {
#pragma omp target update to(a[0:n]) // expect: warning a
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) b[i] += a[i];
  }
}
