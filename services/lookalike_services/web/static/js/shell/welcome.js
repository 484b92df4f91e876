// What there is to see before there are pictures.

import { go, linkTo, readAddress } from "../address.js";
import { call } from "../data/api.js";
import { button, field, select } from "../ui/controls.js";
import { openForm } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { notice } from "../ui/notice.js";
import { addButton } from "./uploads.js";

const PROFILES = [
  ["classic", "Classic: colour, texture and shape"],
  ["visual", "Visual: also what a picture shows"],
  ["text", "Text: also search by words"],
];
const ASK_A_WRITER = "Ask someone whose key may write to add pictures.";
const orIndex = (first) => [`${first}, or run `, h("code", "lookalike index FOLDER"), "."];

export function welcomeView(context) {
  const wanted = readAddress().get("collection");
  const create = () => askForNewCollection(context, wanted ?? "default");
  const element = notice(
    "picture",
    wanted ? `There is no collection “${wanted}”` : "Welcome to Lookalike",
    context.readOnly ? ASK_A_WRITER : orIndex("Create a collection and drop pictures on it"),
    !context.readOnly && button("Create a collection", create, { look: "primary" }),
  );
  return { element };
}

export function emptyCollectionView({ collection, readOnly }) {
  const element = notice(
    "picture",
    "This collection is empty",
    readOnly ? ASK_A_WRITER : orIndex("Drop pictures or folders here"),
    !readOnly && addButton(collection.name, "primary"),
  );
  return { element };
}

export function askForNewCollection({ defaultProfile }, suggestion = "") {
  const name = h("input", { required: true, value: suggestion });
  const profile = select("Profile", PROFILES, defaultProfile);
  const fields = [
    field("Name", name),
    field("Profile", profile),
    h("p.quiet", "The first use of Visual or Text downloads a model, which can take minutes."),
  ];
  openForm("New collection", fields, "Create", async () => {
    await call("CreateCollection", { name: name.value, profile: profile.value });
    go(linkTo("search", { collection: name.value }));
  });
}
