// metal-cpp names this type, whether or not a program draws.
#pragma once

typedef struct CGSize {
  double width, height;
} CGSize;
