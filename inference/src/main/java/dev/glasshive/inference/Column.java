package dev.glasshive.inference;

import java.util.List;

/**
 * One named feature of a model that takes a matrix. A request may send it as an input of its own.
 *
 * @param categories empty for a column of numbers. Otherwise the categories as the training data had them, which are
 *     strings, longs, doubles or booleans; the matrix holds a category's position in this list
 */
public record Column(String name, List<?> categories) {
    /**
     * Copies the list.
     *
     * @throws IllegalArgumentException if a category is of another type
     */
    public Column {
        categories = List.copyOf(categories);
        for (Object category : categories) {
            if (!(category instanceof String
                    || category instanceof Long
                    || category instanceof Double
                    || category instanceof Boolean)) {
                throw new IllegalArgumentException(
                        "the categories of '" + name + "' must be strings, longs, doubles or booleans");
            }
        }
    }
}
