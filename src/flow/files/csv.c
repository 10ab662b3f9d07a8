#include "flow/files/style.h"

const struct file_style csv_style = {.name = "csv"};
