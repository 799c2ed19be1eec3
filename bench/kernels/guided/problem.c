// An image of the Mandelbrot set: a team per line, whose pixels differ in cost. The size is the line count.
#include "../problem.h"
#include "orbit.h"

const int sizes[3] = {20, 3000, 0};
enum { WIDTH = 256 };

void render(int lines, int width, int *image);

static long count_mismatches(int lines) {
  int *image = allocate_zeroed(lines * WIDTH, sizeof *image);
  MEASURE(render(lines, WIDTH, image));
  long mismatch_count = 0;
  for (int line = 0; line < lines; line++)
    for (int pixel = 0; pixel < WIDTH; pixel++)
      mismatch_count += image[line * WIDTH + pixel] != escape_time(pixel, WIDTH, line, lines);
  return mismatch_count;
}
