void smooth(int n, const double *in, double *out) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 1; i < n - 1; i++) {
    out[i] = (in[i-1] + in[i] + in[i+1]) / 3;
    sum += out[i];
  }
  out[0] = sum;
}
