#include "flow/files/style.h"

const struct file_style kettle_style = {.name = "kettle"};
