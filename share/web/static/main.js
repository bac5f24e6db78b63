import { send } from "./composer.js";
import { connect } from "./live.js";
import { choosePreset, connectModel, openModelForm } from "./model.js";
import { actions } from "./shell.js";

actions.send = send;
actions.model = openModelForm;
actions.preset = (button) => choosePreset(button.getAttribute("value") ?? "");
actions.connect = connectModel;
connect();
