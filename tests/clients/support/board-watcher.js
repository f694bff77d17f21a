// For the benchmark: follows a sign-in link, and prints the newest task's title each time that the
// board is about to be painted with another. It ends with its stdin.
import { launchBrowser } from "./console.js";

const browser = await launchBrowser();
const page = await browser.newPage();
await page.exposeFunction("report", (title) => console.log(title));
await page.goto(process.argv[2]);
await page.evaluate(() => {
  let last;
  const look = () => {
    const title = document.querySelector("#manual .title").textContent;
    if (title !== last) requestAnimationFrame(() => window.report(title));
    last = title;
  };
  new MutationObserver(look).observe(document.body, { childList: true, subtree: true });
  look();
});
process.stdin.resume().on("end", () => browser.close());
