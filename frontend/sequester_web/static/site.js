import "./copy.js";
import "./forms.js";
import { keepFresh } from "./live.js";
import { localizeTimes } from "./times.js";

localizeTimes(document);
keepFresh();
