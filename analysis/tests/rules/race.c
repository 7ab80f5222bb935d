int total;

void sharing(int n, double a[restrict n][n], double *b) {
  int i, j;
#pragma omp parallel for
  for (i = 0; i < n; i++)
    for (j = 0; j < n; j++) // expect: error j
      a[i][j] = b[j];
#pragma omp parallel for
  for (i = 0; i < n; i++) {
    double t = b[i];
    static double kept;
    kept = t; // expect: error kept
    for (int k = 0; k < n; k++) a[i][k] = t;
  }
#pragma omp parallel for firstprivate(b)
  for (i = 0; i < n; i++) b[i] = b[i + 1]; // expect: error b
}

void exclusion(int n, omp_lock_t lock) {
  int x = 0, y = 0, z = 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    total++;
    omp_set_lock(&lock);
    x += i;
    omp_unset_lock(&lock);
#pragma omp critical(one)
    y += i; // expect: error y
#pragma omp critical(two)
    y -= i;
  }
#pragma omp target teams distribute parallel for map(tofrom: z)
  for (int i = 0; i < n; i++) {
#pragma omp critical
    z++; // expect: error z
  }
}

void signals(void) {
  int ready = 0, value = 0;
#pragma omp parallel sections
  {
#pragma omp section
    {
      value = 1;
#pragma omp atomic write seq_cst
      ready = 1;
    }
#pragma omp section
    {
      int seen = 0;
      while (!seen) {
#pragma omp atomic read seq_cst
        seen = ready;
      }
      value++; // expect: dead-store note value
    }
  }
}

void tasks(void) {
  int x = 0, y = 0, z = 0;
#pragma omp parallel
#pragma omp single
  {
    int own = 0;
#pragma omp task depend(out: x)
    x = 1;
#pragma omp task depend(in: x)
    y = x; // expect: error y
#pragma omp task
    z = ++own;
    own = y;
#pragma omp taskwait
    z++; // expect: dead-store note z
  }
}
