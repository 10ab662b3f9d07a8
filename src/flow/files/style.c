#include "flow/files/style.h"

const struct file_style *style_named(const char *name)
{
    static const struct file_style *const styles[] = {&csv_style, &pig_style, &kettle_style,
                                                      &jsonl_style, &handover_style};
    for (size_t i = 0; name && i < COUNT_OF(styles); i++)
        if (strcmp(styles[i]->name, name) == 0)
            return styles[i];
    return NULL;
}
