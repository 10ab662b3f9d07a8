#include "flow/files/style.h"

const struct file_style pig_style = {.name = "pig"};
