package dev.glasshive.cluster.protocol;

/** The calls between nodes. A node answers a number that it does not know with an error. */
public enum NodeMethod {
    PING(0),
    INFER(1),
    DESCRIBE(2),
    COMMAND(3),
    PLACE(4),
    REPORT(5),
    ASK(6),
    REFRESH(7),
    FRAMEWORK_CALL(8),
    STATE(9),
    CONTENT(10);

    private final int wireNumber;

    NodeMethod(int wireNumber) {
        this.wireNumber = wireNumber;
    }

    /** The number never changes, and a new method takes the next one. */
    public int wireNumber() {
        return wireNumber;
    }
}
