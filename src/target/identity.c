#include "target/identity.h"

#include <errno.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <unistd.h>

bool identity_borrow(struct identity *identity, struct owner owner)
{
    return (errno == EACCES || errno == EPERM) && identity_assume(identity, owner);
}

bool identity_assume(struct identity *identity, struct owner owner)
{
    int errnum = errno;
    if (identity->borrowed || (owner.uid == geteuid() && owner.gid == getegid()))
        return false;
    identity->borrowed = true;
    prctl(PR_GET_PDEATHSIG, &identity->death_signal);
    setfsgid(owner.gid);
    setfsuid(owner.uid);
    bool changed = (uid_t)setfsuid((uid_t)-1) == owner.uid; // the call reports no failure, only the id that it found
    errno = errnum;
    return changed;
}

void identity_deinit(struct identity *identity)
{
    if (!identity->borrowed)
        return;
    int errnum = errno;
    setfsuid(geteuid());
    setfsgid(getegid());
    prctl(PR_SET_PDEATHSIG, identity->death_signal);
    identity->borrowed = false;
    errno = errnum;
}
