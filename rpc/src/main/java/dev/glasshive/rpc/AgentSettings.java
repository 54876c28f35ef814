package dev.glasshive.rpc;

/**
 * An agent's name and limits.
 *
 * @param threads the compute slots, on which sync handlers run
 * @param maxMessageBytes the largest request or reply; the same at both ends
 * @param maxCalls the most unanswered calls to one peer, and on one connection that the agent serves
 */
public record AgentSettings(String name, int threads, long maxMessageBytes, int maxCalls) {
    /** The most bytes of requests that wait to be sent to one peer, or are held for one connection that is served. */
    long maxHeldBytes() {
        return 2 * maxMessageBytes;
    }
}
