package dev.glasshive.inference;

import java.util.List;

/**
 * One named feature of a model that takes a matrix. A request may send it as an input of its own.
 *
 * @param categories empty for a column of numbers. Otherwise the categories as the training data had them, which are
 *     strings, longs, doubles or booleans; the matrix holds a category's position in this list
 * @param whyCategoriesUnknown usually empty. If the matrix may hold codes of categories that the model's file does not
 *     tell, a sentence for the user with the cause and its remedy. The model then takes only a whole matrix
 */
public record Column(String name, List<?> categories, String whyCategoriesUnknown) {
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

    /** A column of numbers, or one whose categories are known. */
    public Column(String name, List<?> categories) {
        this(name, categories, "");
    }

    /** Whether the column's values cannot be turned into the codes that the matrix holds. */
    public boolean hasUnknownCategories() {
        return !whyCategoriesUnknown.isEmpty();
    }
}
