void compute_energies(int n, const double *mass, const double *speed, const double *height, double *energy) {
#pragma omp target teams distribute parallel for map(to : mass[:n], speed[:n], height[:n]) map(from : energy[:n])
  for (int i = 0; i < n; i++) {
    double kinetic, potential;
#pragma omp task shared(kinetic)
    kinetic = 0.5 * mass[i] * speed[i] * speed[i];
#pragma omp task shared(potential)
    potential = 9.81 * mass[i] * height[i];
#pragma omp taskwait
    energy[i] = kinetic + potential;
  }
}
