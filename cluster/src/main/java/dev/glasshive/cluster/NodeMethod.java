package dev.glasshive.cluster;

/** The calls between nodes. The order is part of the wire format. */
enum NodeMethod {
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
