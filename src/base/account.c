#include "base/account.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

str account_name(arena *mem) {
    struct passwd account, *found = NULL;
    char texts[4096];
    bool is_listed = getpwuid_r(getuid(), &account, texts, sizeof texts, &found) == 0 && found;
    const char *names[] = {is_listed ? found->pw_name : NULL, getenv("LOGNAME"), getenv("USER")};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        str name = str_from(names[i]);
        if (name.len && str_is_utf8(name)) return str_copy(mem, name);
    }
    return STR_NULL;
}
