libetl_a_SOURCES += \
