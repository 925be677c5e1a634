/* HTTP on loopback, in one thread. Requests that arrive together are one batch. */
#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "server.h"

enum { LARGEST_BATCH = 128, LARGEST_REQUEST = 8192 };

static bool send_text(int client, const char *text) {
    return send(client, text, strlen(text), 0) == (ssize_t)strlen(text);
}

/* The start of the body, or NULL if the client has gone. */
static const char *read_request(int client, char *request) {
    for (size_t size = 0;;) {
        const ssize_t got = recv(client, request + size, LARGEST_REQUEST - 1 - size, 0);
        if (got <= 0)
            return NULL;
        size += (size_t)got;
        request[size] = '\0';
        const char *body = strstr(request, "\r\n\r\n"), *length = strstr(request, "Content-Length: ");
        if (body && strlen(body + 4) >= (length ? strtoul(length + 16, NULL, 10) : 0))
            return body + 4;
    }
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* `busy` sends request N away for a second, and ends the server if anything comes sooner. */
static bool turn_away(int client, const char *request, int number) {
    static double busy_until;
    const char *key = strstr(request, "Bearer ");
    if (seconds() < busy_until)
        exit(1);
    if (number == trait("busy")) {
        busy_until = seconds() + 1;
        return send_text(client, "HTTP/1.1 429 Busy\r\nRetry-After: 1\r\nContent-Length: 0\r\n\r\n");
    }
    if (!trait("wants-key") || (key && strncmp(key, "Bearer sk-right-key\r", 20) == 0))
        return false;
    return dprintf(client, "HTTP/1.1 401 No\r\n\r\n{\"error\":\"bad key: %.*s\"}",
                   key ? (int)strcspn(key, "\r") : 0, key ? key : "") > 0;
}

/* Each of these traits strikes at request N. */
static bool misbehave(int client, int number) {
    static const char STREAM[] = "HTTP/1.1 200 OK\r\n\r\n",
                      EVENT[] = "data: {\"choices\":[{\"text\":\" and so on\"}]}\n\n";
    static const char *const BREACHES[][2] = {
        {"redirect", "HTTP/1.1 307 Moved\r\nLocation: /v1/models\r\nContent-Length: 0\r\n\r\n"},
        {"bad-json", "HTTP/1.1 200 OK\r\n\r\n{\"choices\":[{\"text\":"},
        {"cut-body", "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{}"},
        {"cut-stream", "HTTP/1.1 200 OK\r\n\r\ndata: {\"choices\":[{\"text\":\"a\"}]}\n\n"},
        {"long-wait", "HTTP/1.1 429 Busy\r\nRetry-After: 86400\r\nContent-Length: 0\r\n\r\n"}};
    for (size_t i = 0; i < sizeof BREACHES / sizeof *BREACHES; i++)
        if (number == trait(BREACHES[i][0]))
            return send_text(client, BREACHES[i][1]);
    if (number == trait("dies"))
        exit(3);
    if (number == trait("interrupts"))
        kill(getppid(), SIGINT);
    if (number == trait("hangs") || number == trait("interrupts"))
        sleep(60);
    if (number != trait("endless") && number != trait("drips"))
        return false;
    for (bool open = send_text(client, STREAM); open; open = send_text(client, EVENT))
        usleep(trait("drips") ? 20000 : 0);
    return true;
}

static void serve(int client, int row, int batch) {
    static int number;
    char request[LARGEST_REQUEST], path[64] = "", *reply = NULL;
    const char *body = read_request(client, request);
    if (!body || sscanf(request, "%*s %63s", path) != 1)
        return;
    number++;
    if (turn_away(client, request, number) || misbehave(client, number))
        return;
    size_t size;
    FILE *out = open_memstream(&reply, &size);
    cJSON *json = cJSON_Parse(body);
    const bool refused = trait("bias-needs-point") && strstr(body, ":100}");
    const int status = refused ? 400 : answer(path, json, row, batch, out);
    fclose(out);
    dprintf(client, "HTTP/1.1 %d Done\r\nContent-Length: %zu\r\n\r\n%s", status, size, reply);
    cJSON_Delete(json);
    free(reply);
}

/* A second request shows that a batch is coming, and is worth a longer wait. */
static int gather(int listener, int *clients) {
    const bool waits = trait("under-load") || trait("past-64");
    struct pollfd more = {.fd = listener, .events = POLLIN};
    int count = 0;
    do
        clients[count++] = accept(listener, NULL, NULL);
    while (count < LARGEST_BATCH && poll(&more, 1, !waits ? 0 : count == 1 ? 1 : 30) > 0);
    return count;
}

int main(int argc, char **argv) {
    if (argc < 2)
        return 2;
    set_traits(argv + 2);
    signal(SIGPIPE, SIG_IGN);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)atoi(argv[1])),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (const struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, LARGEST_BATCH) != 0) {
        perror("server");
        return 2;
    }
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    dprintf(1, "%d %d\n", ntohs(address.sin_port), (int)getpid());
    for (;;) {
        int clients[LARGEST_BATCH];
        const int count = gather(listener, clients);
        for (int row = 0; row < count; row++) {
            serve(clients[row], row, count);
            close(clients[row]);
        }
    }
}
