libetl_a_SOURCES += \
	src/sql/evaluate.h \
	src/sql/fields.h \
	src/sql/function.h \
	src/sql/parse.h \
	src/sql/plan.h \
	src/sql/program.h \
	src/sql/value.h
