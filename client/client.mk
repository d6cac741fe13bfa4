# The client, for the Makefile above. It shares no flags with the extension, whose library must need
# neither libpq nor libyaml.

CLIENT = client/incmodel
CLIENT_OBJS = $(patsubst %.c,%.o,$(sort $(wildcard client/*.c)))
CLIENT_VERSION := $(shell sed -nE "s/^default_version = '(.*)'$$/\1/p" incmodel.control)

# A distribution's own compiler, such as conda's, may not see the system's libyaml.
ifndef CLIENT_CC
CLIENT_CC := $(if $(shell $(CC) -E -include yaml.h -x c /dev/null >/dev/null 2>&1 && echo found),$(CC),cc)
endif
CLIENT_CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong
CLIENT_WARNINGS = -Wall -Wmissing-prototypes -Wdeclaration-after-statement -Wshadow -Wvla -Wformat-security

all: $(CLIENT)
install: install-client
uninstall: uninstall-client
clean: clean-client

$(CLIENT_OBJS): %.o: %.c $(wildcard client/*.h) incmodel.control
	$(CLIENT_CC) $(CLIENT_WARNINGS) $(CLIENT_CFLAGS) $(COPT) -D_GNU_SOURCE \
		-DINCMODEL_VERSION='"$(CLIENT_VERSION)"' -I'$(includedir)' -c -o $@ $<

$(CLIENT): $(CLIENT_OBJS)
	$(CLIENT_CC) $(CLIENT_CFLAGS) $(COPT) -o $@ $^ $(CLIENT_LDFLAGS) -L'$(libdir)' $(rpath) -lpq -lyaml

.PHONY: install-client uninstall-client clean-client
install-client: $(CLIENT)
	$(MKDIR_P) '$(DESTDIR)$(bindir)'
	$(INSTALL_PROGRAM) $(CLIENT) '$(DESTDIR)$(bindir)/incmodel'
uninstall-client:
	rm -f '$(DESTDIR)$(bindir)/incmodel'
clean-client:
	rm -f $(CLIENT) $(CLIENT_OBJS)
