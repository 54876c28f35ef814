package dev.glasshive.cli;

import java.util.HashMap;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** Gives a command a flag for each {@link Setting}, and reads them back. */
final class SettingFlags implements CommandLine.IModelTransformer {
    static final String FOOTER = "%nA setting comes from its flag, else from GLASSHIVE_<FLAG> (as in"
            + " GLASSHIVE_HTTP_PORT), else from glasshive.yaml in the repository.";

    @Override
    public CommandSpec transform(CommandSpec command) {
        for (Setting<?> setting : Setting.all()) {
            // A switch takes no value, or it would take the repository for one.
            boolean isSwitch = setting.valueLabel().equals(Setting.SWITCH);
            command.addOption(OptionSpec.builder(setting.flag())
                    .paramLabel(setting.valueLabel())
                    .type(isSwitch ? Boolean.class : String.class)
                    .arity(isSwitch ? "0" : "1")
                    .description(setting.help() + " Default: " + setting.fallback())
                    .build());
        }
        return command;
    }

    /** The values that the command line gives, by flag. */
    static Map<String, String> given(CommandSpec command) {
        Map<String, String> flags = new HashMap<>();
        for (Setting<?> setting : Setting.all()) {
            Object value = command.findOption(setting.flag()).getValue();
            if (value != null) {
                flags.put(setting.flag(), value.toString());
            }
        }
        return flags;
    }
}
