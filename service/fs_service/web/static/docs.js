// Without `validatorUrl: null`, Swagger UI may send the schema's address to its makers' site.
SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#docs",
  deepLinking: true,
  defaultModelsExpandDepth: 0,
  validatorUrl: null,
});
