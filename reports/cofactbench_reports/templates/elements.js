"use strict";
const $ = (id) => document.getElementById(id);

// Children that are strings become text nodes, so users' text is never parsed as HTML.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
