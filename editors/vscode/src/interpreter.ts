import * as vscode from "vscode";

interface PythonExtension {
  environments: {
    getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
    resolveEnvironment(path: {
      path: string;
    }): Promise<{ executable: { uri?: vscode.Uri } } | undefined>;
  };
}

/** The interpreter selected in the Python extension. With none, Sonde takes the active one. */
export async function selectedInterpreter(folder?: vscode.Uri): Promise<string | undefined> {
  const extension = vscode.extensions.getExtension<PythonExtension>("ms-python.python");
  if (!extension) return undefined;
  try {
    const { environments } = await extension.activate();
    const selected = environments.getActiveEnvironmentPath(folder);
    return (await environments.resolveEnvironment(selected))?.executable.uri?.fsPath;
  } catch (error) {
    void vscode.window.showWarningMessage(
      `The Python extension did not name its interpreter (${String(error)}). ` +
        "Sonde uses that of the active environment.",
    );
    return undefined;
  }
}
