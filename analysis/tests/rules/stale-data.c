void dma_load(double *local, const double *host, int count);
void dma_store(const double *local, double *host, int count);
void dma_work(double *local, int count);

double maps(int n, double *restrict a, double *restrict b, double *restrict c) {
  double sum = 0;
#pragma omp target data map(to: a[0:n], b[0:n], c[0:n])
  {
#pragma omp target map(tofrom: a[0:n]) map(always, from: b[0:n])
    for (int i = 0; i < n; i++) a[i] = b[i] = c[i] = 1;
#pragma omp target update from(c[0:n]) nowait
    sum += a[0]; // expect: error a
    sum += b[0];
#pragma omp taskwait
    sum += c[0];
  }
  return sum;
}

double half_stored(double *restrict host) {
  double local[64];
  dma_load(local, host, 64);
  dma_work(local, 64);
  dma_store(local, host, 32);
  double first = host[0];
  return first + host[63]; // expect: warning host
}

double tiles(double *restrict host) {
  double local[8];
  for (int i = 0; i < 64; i++) host[i] = i;
  for (int t = 0; t < 8; t++) {
    dma_load(local, &host[8 * t], 8);
    dma_work(local, 8);
    dma_store(local, &host[8 * t], 8);
  }
  return host[63];
}
