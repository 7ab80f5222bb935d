struct pair { int i, n, k; };
double f(double *a, double *b, double x, double y, int n, int k, struct pair *p) {
  // statements
  const int width = 2;
  static int calls = 1;
  double work[4][n + 1], t = x * 2;
  struct pair q = {.i = 1, .n = k};
  for (int i = 1; i < n; i += 2) {
    if (a[i] > x && k) break;
    work[1][i] = (double)k / b[i - 1] + (n < k ? n : k);
  }
  while (k < width) k = k * 2 + p->n - q.i;
  switch (n + 1) {
  case 2: x = -y; break;
  default: y = sizeof(int[4]) + sizeof a[1];
  }
  calls += ((struct pair){n, 2, k}).k;
#pragma omp target map(to: a[1:n:2]) if(k > 4)
  *(a + k) = ({ x + 1; }) * t;
  return x > y ? f(&a[1], b + 2, x, y, n, k, p) : (long)x;
}
