package dev.glasshive.rpc;

/**
 * An agent's name and limits.
 *
 * @param threads its compute slots, on which sync handlers run
 * @param maxMessageBytes of a request or a reply; the same at both ends
 * @param maxCalls the unanswered calls to one peer, and on one connection that it serves
 */
public record AgentSettings(String name, int threads, long maxMessageBytes, int maxCalls) {
    /** The requests that may wait to be sent to one peer, and those held for one connection that it serves. */
    long maxHeldBytes() {
        return 2 * maxMessageBytes;
    }
}
