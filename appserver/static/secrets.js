// The form is built here because Splunk strips form elements from a dashboard's own HTML.
require(["splunk.util", "splunkjs/mvc/simplexml/ready!"], function (splunk) {
  "use strict";

  const PASSWORDS = "/splunkd/__raw/servicesNS/nobody/ueba/storage/passwords";

  function post(path, values) {
    return fetch(splunk.make_url(path), {
      method: "POST",
      headers: { "X-Splunk-Form-Key": splunk.getFormKey(), "X-Requested-With": "XMLHttpRequest" },
      body: new URLSearchParams(values),
    });
  }

  async function save(name, password) {
    const created = await post(PASSWORDS, { realm: "ueba", name, password });
    const reply = created.status === 409 ? await post(`${PASSWORDS}/ueba%3A${name}%3A`, { password }) : created;
    return reply.ok ? `Saved ${name}.` : `Splunk answered ${reply.status}; sign in as an admin and save again.`;
  }

  const form = document.createElement("form");
  form.innerHTML = `
    <label>Name <br><input type="text" name="secretName" value="slack" pattern="\\w+" required></label>
    <label>Secret <br><input type="password" name="secret" autocomplete="new-password" required></label>
    <button class="btn btn-primary">Save</button>
    <output></output>`;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const unanswered = () => "Splunk did not answer; save again.";
    form.querySelector("output").textContent = await save(form.secretName.value, form.secret.value).catch(unanswered);
    form.secret.value = "";
  });
  document.getElementById("ueba-secrets").append(form);
});
