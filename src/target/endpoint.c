#include "target/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/file.h"

int endpoint_init(struct endpoint *endpoint, int folder, const char *name, int open_flags)
{
    AUTO_CLOSE int file = openat(folder, name, O_PATH | O_CLOEXEC | open_flags);
    struct stat status;
    if (file < 0 || fstat(file, &status) < 0)
        return errno;
    if (!S_ISSOCK(status.st_mode))
        return ENOTSOCK;
    struct endpoint found = {file, {status.st_uid, status.st_gid}};
    AUTO_CLOSE int connection = endpoint_connect(&found);
    if (connection < 0)
        return errno;
    *endpoint = (struct endpoint){file_steal(&file), found.owner, endpoint_peer(connection)};
    return 0;
}

void endpoint_deinit(struct endpoint *endpoint)
{
    file_close(&endpoint->file);
}

int endpoint_connect(const struct endpoint *endpoint)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", endpoint->file);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    SCOPED(identity) struct identity identity = {0};
    while (connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        if (!identity_borrow(&identity, endpoint->owner))
            return -1;
    return file_steal(&fd);
}

pid_t endpoint_peer(int connection)
{
    struct ucred peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 ? peer.pid : 0;
}
