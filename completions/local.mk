EXTRA_DIST += completions/etlctl.bash
dist_zshcompletion_DATA = completions/_etlctl

# bash loads the file that is named as the command is, a name that the program has in this tree.
bashcompletion_DATA = share/bash/etlctl
share/bash/etlctl: completions/etlctl.bash
	@$(MKDIR_P) share/bash
	$(AM_V_GEN)cp -f $(srcdir)/completions/etlctl.bash $@
