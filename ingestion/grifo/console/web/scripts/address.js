// All of the page's state is in the URL after "#", so a link shows someone else the same thing.

const address = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

// A change to null takes that key out. A link closes the dialog, unless it names one.
function hrefWith(changes) {
  const noDialog = { finding: null, runbook: null, about: null };
  const kept = Object.entries({ ...address(), ...noDialog, ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(kept)}`;
}

function go(changes) {
  location.hash = hrefWith(changes);
}

const viewHref = (view, more = {}) => hrefWith({ view, id: null, q: null, column: null, ...more });
