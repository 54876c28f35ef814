package dev.glasshive.server.cluster;

/** The calls between nodes. The order is part of the wire format. */
enum Method {
    PING,
    INFER,
    DESCRIBE,
    COMMAND,
    PLACE,
    REPORT,
    ASK,
    REFRESH,
    FRAMEWORK_CALL
}
