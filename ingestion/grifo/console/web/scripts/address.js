// All of the page's state is in the URL after "#", so a link shows someone else the same thing.

const address = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

// A change to null takes that key out.
function hrefWith(changes) {
  const kept = Object.entries({ ...address(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(kept)}`;
}

function go(changes) {
  location.hash = hrefWith(changes);
}

const viewHref = (view, more = {}) => hrefWith({ view, id: null, finding: null, q: null, ...more });
