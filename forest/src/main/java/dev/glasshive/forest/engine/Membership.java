package dev.glasshive.forest.engine;

/** How a split on a set turns a value into what it looks up. */
public enum Membership {
    /** The value as it is, so 1.7 is not in {1}. */
    EXACT(Encoding.VALUE),
    /** The fraction is cut, so -0.5 is category 0. */
    TRUNCATED(Encoding.TRUNCATED),
    /** The fraction is cut, but no negative value is a member. */
    FLOORED(Encoding.FLOORED);

    final Encoding encoding;

    Membership(Encoding encoding) {
        this.encoding = encoding;
    }
}
